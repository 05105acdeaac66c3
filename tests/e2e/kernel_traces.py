"""Writes traces of kernel events with exact times, through tools/make_kernel_trace.c."""
import subprocess

from harness import BUILD

USER, RUNTIME, VECTOR, READ, WRITE, REQUEUED = 1, 2, 16, 32, 64, 128
FACTS = "syscall fault wakeup irq softirq tasklet timer workqueue block sample system-wide".split()
EVENTS = f"""
    thread 0 0 idle
    thread 10 10 =app\x1b
    thread 7 7 kworker 1
    100 0 10 syscall-enter id=257 symbol=openat
    110 0 10 syscall-exit id=257 value=-2
    120 0 10 syscall-enter id=257 symbol=openat
    150 0 10 syscall-exit id=257 value=3
    160 0 10 syscall-enter id=14 symbol=rt_sigprocmask flags={RUNTIME}
    170 0 10 syscall-exit id=14
    180 0 10 sample flags={USER} stack=big/4096,main/100
    181 0 10 sample flags={USER} stack=big/4096,main/100
    182 0 10 sample flags={USER} stack=small/64,main/100
    200 0 10 syscall-enter id=0 symbol=read
    205 0 10 sample id=1 stack=vfs_read,main/100
    210 0 10 block-issue id=8 value=4096 flags={READ} symbol=vda
    212 0 10 block-issue id=8 value=512 flags={READ} symbol=vda
    213 0 10 block-issue id=64 value=1024 flags={WRITE} symbol=vda
    214 0 10 block-done id=64 flags={REQUEUED} symbol=vda
    215 0 10 work-raise id=99 symbol=flush
    216 0 10 hrtimer-raise id=5 value=7000 symbol=tick
    220 0 10 sleep
    220 0 0 run
    flush
    300 1 0 preempt
    300 1 7 run
    310 1 7 work-enter id=99 symbol=flush
    315 1 7 block-issue id=64 value=1024 flags={WRITE} symbol=vda
    320 1 7 irq-enter id=236 flags={VECTOR} symbol=local_timer
    321 1 7 hrtimer-enter id=5 value=7003 symbol=tick
    325 1 7 hrtimer-exit id=5
    330 1 7 irq-exit id=236 flags={VECTOR}
    360 1 7 work-exit id=99
    400 1 7 sleep
    400 1 0 run
    flush
    500 0 0 irq-enter id=24 symbol=disk
    502 0 0 softirq-raise id=6 symbol=TASKLET
    504 0 0 softirq-raise id=6 symbol=TASKLET
    510 0 0 irq-exit id=24
    512 0 0 softirq-enter id=6 symbol=TASKLET
    515 0 0 tasklet-enter id=3 symbol=finish
    520 0 0 block-done id=8 symbol=vda
    522 0 0 block-done id=8 symbol=vda
    525 0 0 block-done id=64 value=-5 symbol=vda
    526 0 0 block-done id=1000 symbol=vda
    530 0 0 wakeup id=10 symbol=app
    535 0 0 tasklet-exit id=3
    540 0 0 softirq-exit id=6
    590 1 0 sample stack=halt
    600 0 0 preempt
    600 0 10 run
    700 0 10 syscall-exit id=0 value=1
    800 0 10 fault-enter id=4096 flags={USER} symbol=page-fault
    830 0 10 fault-exit id=4096
    900 0 10 block-issue id=0 symbol=vda
    910 0 10 block-done id=0 symbol=vda
    end 1000
"""


def make(folder, facts=FACTS, events=EVENTS):
    script = "".join(f"fact {fact}\n" for fact in facts) + events
    made = subprocess.run([BUILD / "tests" / "tools" / "make_kernel_trace"], input=script.encode(),
                          stdout=subprocess.PIPE, check=True)
    (folder / "ftr.data").write_bytes(made.stdout)
    return folder
