/* ranks PAGES: an MPI program. Each rank touches so many pages, but rank 2 twice as many. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  long pages = atol(argv[1]) * (rank == 2 ? 2 : 1), all;
  const size_t page = (size_t)getpagesize();
  for (long done = 0; done < pages; done += 1000) {
    char *memory = mmap(NULL, 1000 * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, 1000 * page, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < 1000; at++) ((volatile char *)memory)[at * page] = 1;
    munmap(memory, 1000 * page);
  }
  MPI_Reduce(&pages, &all, 1, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%d ranks touched %ld pages\n", size, all);
  return MPI_Finalize();
}
