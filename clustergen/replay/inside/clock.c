/* Preloaded, this gives a process the time of a file that the replay sets.
 *
 * In slurmctld, a timed wait ends only when the replay asks for it, one waiter at a time. That makes
 * a run repeatable, and lets it skip the time in which nothing happens. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

typedef struct Waiter {
    pthread_cond_t *signal;
    pthread_mutex_t *lock;
    time_t deadline;
    char name[16]; /* of its thread, whose id differs from run to run */
    int is_main, is_backfill, is_due;
    struct Waiter *next;
} Waiter;

static volatile long *shared; /* the seconds, and the microseconds that have been handed out */
static Waiter *waiters;
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t helper_started = PTHREAD_ONCE_INIT;
static pid_t stepped; /* slurmctld, without the children that it forks */

/* A user namespace has one user and may not set its groups, which Slurm's daemons insist on. */
int setgroups(size_t size, const gid_t *groups) { return 0; }
int initgroups(const char *user, gid_t group) { return 0; }

/* With auth/none, Slurm takes a client's word for who it is. */
uid_t replay_user;
uid_t geteuid(void) { return replay_user; }
gid_t getegid(void) { return replay_user; }

__attribute__((constructor)) static void open_the_clock(void) {
    int file = getenv("REPLAY_CLOCK") ? open(getenv("REPLAY_CLOCK"), O_RDWR) : -1;
    if (file < 0) return;
    shared = mmap(0, 2 * sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (getenv("REPLAY_STEPPED")) stepped = getpid();
    unsetenv("REPLAY_STEPPED");
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    if (!shared || clock != CLOCK_REALTIME) return syscall(SYS_clock_gettime, clock, now);
    long microseconds = __atomic_add_fetch(&shared[1], 1, __ATOMIC_RELAXED);
    *now = (struct timespec){shared[0], (microseconds < 999999 ? microseconds : 999999) * 1000};
    return 0;
}

int gettimeofday(struct timeval *result, void *zone) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *result = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return 0;
}

time_t time(time_t *result) {
    struct timespec now = {shared ? shared[0] : 0};
    if (!shared) clock_gettime(CLOCK_REALTIME, &now);
    return result ? *result = now.tv_sec : now.tv_sec;
}

/* slurmctld's timers only end slow connections, and one that is set in the past would spin. */
int timer_settime(timer_t timer, int flags, const struct itimerspec *at, struct itimerspec *old) {
    return 0;
}

/* Wakes the waiter that is longest overdue. Returns whether there was one. */
static char wake_one(int with_backfill) {
    Waiter *first = NULL;
    pthread_mutex_lock(&guard);
    for (Waiter *one = waiters; one; one = one->next) {
        int is_earlier = !first || one->deadline < first->deadline ||
                         (one->deadline == first->deadline && strcmp(one->name, first->name) < 0);
        int is_due = !one->is_due && one->deadline <= shared[0];
        if (is_due && is_earlier && (with_backfill || !one->is_backfill)) first = one;
    }
    Waiter chosen = first ? *first : (Waiter){0};
    if (first) first->is_due = 1;
    pthread_mutex_unlock(&guard);
    if (!first) return 0;
    pthread_mutex_lock(chosen.lock);
    pthread_cond_broadcast(chosen.signal);
    pthread_mutex_unlock(chosen.lock);
    return 1;
}

/* The main thread also sleeps while it waits for slurmdbd, and is then in the middle of its round. */
static int is_main_between_rounds(void) {
    int found = 0;
    pthread_mutex_lock(&guard);
    for (Waiter *one = waiters; one; one = one->next) found |= one->is_main && !one->is_due;
    pthread_mutex_unlock(&guard);
    return found;
}

static void *serve(void *unused) {
    int requests = open("/run/replay-requests", O_RDWR), answers = open("/run/replay-answers", O_RDWR);
    for (char byte; read(requests, &byte, 1) == 1 || errno == EINTR;) {
        if (byte == 'm') {
            byte = is_main_between_rounds();
            if (write(answers, &byte, 1) != 1) break;
            continue;
        }
        /* Or the scheduler would put a pass off, if too few calls had counted since its last. */
        __atomic_add_fetch(&shared[1], 1000, __ATOMIC_RELAXED);
        /* Slurm schedules when a node reports a job's end, and these nodes report nothing. */
        if (byte == 's') ((void (*)(int))dlsym(RTLD_DEFAULT, "schedule"))(0);
        if (byte == 'q') ((void (*)(void))dlsym(RTLD_DEFAULT, "queue_job_scheduler"))();
        byte = byte == 'w' || byte == 'b' ? wake_one(byte == 'b') : 0;
        if (write(answers, &byte, 1) != 1) break;
    }
    return NULL;
}

static void start_the_helper(void) {
    pthread_t helper;
    pthread_create(&helper, NULL, serve, NULL);
}

static int is_named(const char *start) {
    char own[16] = "";
    prctl(PR_GET_NAME, own);
    return !strncmp(own, start, strlen(start));
}

/* These threads have no say in which job starts, and waking them would treble a run's time. */
static int has_no_say(void) {
    return is_named("fed_") || is_named("powersave") || is_named("sstate") || is_named("watch") ||
           is_named("worker[");
}

int pthread_cond_timedwait(pthread_cond_t *signal, pthread_mutex_t *lock, const struct timespec *end) {
    int is_on_our_clock = shared && end->tv_sec > 600000000; /* Python counts from the boot */
    if (is_on_our_clock && (getpid() != stepped || has_no_say())) return pthread_cond_wait(signal, lock);
    if (!is_on_our_clock)
        return pthread_cond_clockwait(
            signal, lock, end->tv_sec > 600000000 ? CLOCK_REALTIME : CLOCK_MONOTONIC, end);
    pthread_once(&helper_started, start_the_helper);
    /* A wait of less than a second lasts until the next step, or a loop around it would spin. */
    time_t deadline = end->tv_sec > shared[0] ? end->tv_sec : shared[0] + 1;
    pthread_mutex_lock(&guard);
    Waiter self = {signal, lock, deadline, "", gettid() == stepped, is_named("bckfl"), 0, waiters};
    prctl(PR_GET_NAME, self.name);
    waiters = &self;
    pthread_mutex_unlock(&guard);
    pthread_cond_wait(signal, lock);
    pthread_mutex_lock(&guard);
    Waiter **link = &waiters;
    while (*link != &self) link = &(*link)->next;
    *link = self.next;
    pthread_mutex_unlock(&guard);
    return self.is_due ? ETIMEDOUT : 0;
}
