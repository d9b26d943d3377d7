/* Lets slurmd bind tasks to simulated CPUs, of which the kernel knows nothing.
 *
 * Slurm's task/affinity chooses the CPUs as on a real node, and calls sched_setaffinity(2). Here each
 * simulated CPU stands for one of the machine's own, in turn.
 */
#define _GNU_SOURCE
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *simulated) {
    cpu_set_t all, chosen;
    int real[CPU_SETSIZE], count = 0;
    if (sched_getaffinity(1, sizeof all, &all)) return -1;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &all)) real[count++] = cpu;
    CPU_ZERO(&chosen);
    for (size_t cpu = 0; cpu < size * 8; cpu++)
        if (CPU_ISSET_S(cpu, size, simulated)) CPU_SET(real[cpu % count], &chosen);
    return (int)syscall(SYS_sched_setaffinity, pid, sizeof chosen, &chosen);
}
