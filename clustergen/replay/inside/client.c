/* Submits and ends jobs through libslurm, which is a hundred times faster than a command for each. */
#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdlib.h>
#include <string.h>

extern uid_t replay_user; /* of clock.c */

static char *or_none(char *text) { return *text ? text : NULL; }

/* Returns the job's id, or 0 with Slurm's words in `refusal`. A number that is 0 is left unset. */
unsigned submit(uid_t user, char *account, char *partition, char *qos, char *gres_per_node,
                char *gres_per_job, char *licenses, char *features, unsigned minutes, unsigned nodes,
                unsigned cpus, unsigned memory_per_node, char *refusal, unsigned room) {
    job_desc_msg_t job;
    submit_response_msg_t *answer = NULL;
    slurm_init_job_desc_msg(&job);
    job.bitflags = EXTERNAL_JOB; /* it has no script, and its nodes need no slurmd */
    job.user_id = job.group_id = user;
    job.requeue = 0;             /* Slurm cannot requeue such a job, so the replay does that */
    job.name = "replay";
    job.work_dir = "/";
    job.account = or_none(account);
    job.partition = or_none(partition);
    job.qos = or_none(qos);
    job.tres_per_node = or_none(gres_per_node);
    job.tres_per_job = or_none(gres_per_job);
    job.licenses = or_none(licenses);
    job.features = or_none(features);
    job.min_nodes = job.max_nodes = job.min_cpus = nodes;
    if (minutes) job.time_limit = minutes;
    if (memory_per_node) job.pn_min_memory = memory_per_node;
    if (cpus) {
        job.num_tasks = cpus % nodes ? cpus : nodes;
        job.pn_min_cpus = job.cpus_per_task = cpus / job.num_tasks;
        job.min_cpus = cpus;
        job.bitflags |= JOB_CPUS_SET | JOB_NTASKS_SET;
    }
    replay_user = user; /* Slurm would let root use any QOS */
    int status = slurm_submit_batch_job(&job, &answer), cause = errno;
    replay_user = 0;
    unsigned id = status || !answer ? 0 : answer->step_id.job_id;
    if (!id) strncpy(refusal, slurm_strerror(cause), room - 1);
    if (answer) slurm_free_submit_response_response_msg(answer);
    return id;
}

int complete(unsigned id) {
    slurm_step_id_t job = SLURM_STEP_ID_INITIALIZER;
    job.job_id = id;
    return slurm_complete_job(&job, 0);
}

/* Lists the jobs that run, and as negative ids those that are suspended. Returns how many, or -1. */
int list_started(int *ids, unsigned *pending) {
    job_state_response_msg_t *answer = NULL;
    int count = 0;
    if (slurm_load_job_state(0, NULL, &answer)) return -1;
    *pending = 0;
    for (unsigned index = 0; index < answer->jobs_count; index++) {
        job_state_response_job_t *job = &answer->jobs[index];
        unsigned state = job->state & JOB_STATE_BASE;
        *pending += state == JOB_PENDING;
        if (state == JOB_RUNNING) ids[count++] = job->job_id;
        if (state == JOB_SUSPENDED) ids[count++] = -job->job_id;
    }
    slurm_free_job_state_response_msg(answer);
    return count;
}
