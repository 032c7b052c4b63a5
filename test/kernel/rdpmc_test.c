/*
 * Runs the x86 path of user_read.c on any machine. Its rdpmc and rdtsc instructions are made to
 * fault, and a signal handler answers them as a processor and a kernel would. The page is filled as
 * arch/x86/events/core.c fills it.
 */
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#include "../../native/reader.h"
#include "../../native/user_read.h"
#include "../native/check.h"

/* No processor has these counters, so rdpmc faults even where the kernel allows it. */
static const uint32_t selectors[] = {0x40000000 | 61, 62};
static const uint64_t WIDTH_MASK = (1ull << 48) - 1;

static volatile struct perf_event_mmap_page *pages[2];
static struct user_pages *mapped;
static volatile uint64_t counters[2], tsc;
static void (*volatile after_second_counter)(void);
static uint64_t words[WORD_HEAD + 2];

static void emulate(int signal, siginfo_t *info, void *context) {
  (void)signal, (void)info;
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const unsigned char *code = (const unsigned char *)registers[REG_RIP];
  CHECK(code[0] == 0x0f && (code[1] == 0x31 || code[1] == 0x33));
  uint64_t value = tsc;
  if (code[1] == 0x33) {
    const int member = (uint32_t)registers[REG_RCX] == selectors[1];
    CHECK((uint32_t)registers[REG_RCX] == selectors[member]);
    value = counters[member] & WIDTH_MASK;
    if (member && after_second_counter) after_second_counter();
  }
  registers[REG_RAX] = (uint32_t)value;
  registers[REG_RDX] = (greg_t)(value >> 32);
  registers[REG_RIP] += 2;
}

/* The kernel starts a counter `left` short of overflowing, with `count` counted so far. */
static void schedule(int member, uint64_t count, int64_t left) {
  volatile struct perf_event_mmap_page *page = pages[member];
  page->lock += 2;
  page->index = selectors[member] + 1;
  page->offset = (int64_t)count + left;
  page->pmc_width = 48;
  page->capabilities = 0;
  page->cap_bit0_is_deprecated = page->cap_user_rdpmc = page->cap_user_time = 1;
  counters[member] = (uint64_t)-left;
}

/* A 2 GHz clock, on a machine that has been up so long that cycles x mult passes 64 bits. */
static void stamp(uint64_t enabled_ns, uint64_t running_ns) {
  tsc = 400ull * 86400 * 2000000000;
  pages[0]->time_mult = 1u << 30;
  pages[0]->time_shift = 31;
  pages[0]->time_offset = -(tsc / 2);
  pages[0]->time_enabled = enabled_ns;
  pages[0]->time_running = running_ns;
}

static void start(void) {
  schedule(0, 1000, (1ll << 47) - 1);
  schedule(1, 5000000000000, (1ll << 31) - 1);
  stamp(900, 300);
}

static void adds_the_signed_counter_to_the_offset(void) {
  start();
  counters[0] += 6000000000;
  counters[1] += 7;
  CHECK(user_pages_read(mapped, words));
  CHECK(words[WORD_HEAD] == 6000001000 && words[WORD_HEAD + 1] == 5000000000007);
}

static void counts_on_past_an_overflow_that_is_not_yet_handled(void) {
  start();
  schedule(0, 1000, 10);
  counters[0] += 25;
  CHECK(user_pages_read(mapped, words) && words[WORD_HEAD] == 1025);
}

static void brings_both_times_up_to_date(void) {
  start();
  tsc += 4000;
  CHECK(user_pages_read(mapped, words));
  CHECK(words[WORD_ENABLED] == 2900 && words[WORD_RUNNING] == 2300);
}

static void preempt(void) {
  after_second_counter = NULL;
  schedule(0, 1111, 1ll << 40);
  schedule(1, 2222, 1ll << 30);
  stamp(7000, 400);
}

static void reads_the_whole_group_again_after_a_preemption(void) {
  start();
  after_second_counter = preempt;
  CHECK(user_pages_read(mapped, words));
  CHECK(words[WORD_HEAD] == 1111 && words[WORD_HEAD + 1] == 2222 && words[WORD_ENABLED] == 7000);
}

static void leaves_it_to_the_system_call_when_the_page_says_so(void) {
  start();
  pages[1]->index = 0; /* multiplexed out, or a software event */
  CHECK(!user_pages_read(mapped, words));
  start();
  pages[0]->cap_user_rdpmc = 0; /* /sys/devices/cpu/rdpmc is 0 */
  CHECK(!user_pages_read(mapped, words));
  start();
  pages[0]->cap_user_time = 0; /* an unstable TSC, or a hypervisor's clock */
  CHECK(!user_pages_read(mapped, words));
}

int main(void) {
  int fds[2];
  for (int i = 0; i < 2; i++) {
    CHECK((fds[i] = memfd_create("page", 0)) >= 0 && ftruncate(fds[i], getpagesize()) == 0);
    pages[i] = mmap(NULL, (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fds[i], 0);
  }
  CHECK((mapped = user_pages_map(fds, 2)));
  const struct sigaction action = {.sa_sigaction = emulate, .sa_flags = SA_SIGINFO};
  CHECK(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGILL, &action, NULL) == 0);
  CHECK(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
  RUN(adds_the_signed_counter_to_the_offset);
  RUN(counts_on_past_an_overflow_that_is_not_yet_handled);
  RUN(brings_both_times_up_to_date);
  RUN(reads_the_whole_group_again_after_a_preemption);
  RUN(leaves_it_to_the_system_call_when_the_page_says_so);
}
