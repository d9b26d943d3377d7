/* Preloaded, it sets the wall clock ahead by the seconds in /run/clock, which may change at any time. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static long ahead(void) {
    static volatile long *shared;
    if (!shared) {
        int file = open("/run/clock", O_RDONLY);
        shared = mmap(0, sizeof(long), PROT_READ, MAP_SHARED, file, 0);
        close(file);
    }
    return *shared;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int status = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME) now->tv_sec += ahead();
    return status;
}

int gettimeofday(struct timeval *result, void *zone) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *result = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return 0;
}

time_t time(time_t *result) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return result ? *result = now.tv_sec : now.tv_sec;
}

/* It waits in short turns, so that a step of the clock ends the wait. */
int pthread_cond_timedwait(pthread_cond_t *signal, pthread_mutex_t *lock, const struct timespec *end) {
    if (end->tv_sec < 1000000000) /* Python's deadlines count from the machine's start */
        return pthread_cond_clockwait(signal, lock, CLOCK_MONOTONIC, end);
    for (;;) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        if (now.tv_sec > end->tv_sec || (now.tv_sec == end->tv_sec && now.tv_nsec >= end->tv_nsec))
            return ETIMEDOUT;
        clock_gettime(CLOCK_MONOTONIC, &now);
        now.tv_nsec += 40000000;
        now = (struct timespec){now.tv_sec + now.tv_nsec / 1000000000, now.tv_nsec % 1000000000};
        int status = pthread_cond_clockwait(signal, lock, CLOCK_MONOTONIC, &now);
        if (status != ETIMEDOUT) return status;
    }
}
