#!/busybox sh
# The guest's first process. It mounts the host's folders, then runs each step that the host names
# on the console. Scripts and output travel as files, which kernel messages cannot garble.
set -e
/busybox mkdir -p /bin /proc /steps /guest
/busybox mount -t proc proc /proc
/busybox --install -s /bin
for module in $(cat /modules/order); do insmod "/modules/$module.ko"; done

ninep=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o $ninep steps /steps
mount -t 9p -o $ninep,ro,cache=loose root /guest
mount -t 9p -o $ninep,ro,cache=loose opt /guest/opt
mount -t proc proc /guest/proc
mount -t sysfs sysfs /guest/sys
mount -t devtmpfs devtmpfs /guest/dev
mount -t tmpfs tmpfs /guest/tmp
mount -t tmpfs -o mode=755 tmpfs /guest/run
mkdir /guest/run/bin /guest/dev/shm
mount -t tmpfs tmpfs /guest/dev/shm
chroot /guest /bin/busybox --install -s /run/bin

export HOME=/tmp PATH=/opt/node_modules/.bin:/opt/programs:/usr/bin:/run/bin
echo "finished boot with 0."
while read -r step; do
  status=0
  chroot /guest /bin/sh -ec "cd /tmp; $(cat "/steps/$step.sh")" \
    </guest/dev/null >"/guest/run/$step.out" 2>"/guest/run/$step.err" || status=$?
  cp "/guest/run/$step.out" "/guest/run/$step.err" /steps
  echo "finished $step with $status."
done
