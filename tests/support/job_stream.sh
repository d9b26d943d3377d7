#!/bin/sh
# Submits short jobs until ~/stop exists. Each has a name of its own, and logs its start and its end.
cd || exit
script='echo $SLURM_JOB_NAME.$SLURM_ARRAY_TASK_ID >> ~/starts; sleep $0
echo $SLURM_JOB_NAME.$SLURM_ARRAY_TASK_ID >> ~/ends'
n=0
until test -e stop; do
    sleep 2
    [ "$(squeue -h -t pending -p main,extra 2>/dev/null | wc -l)" -lt 8 ] || continue
    n=$((n + 1))
    echo $n > last.new && mv last.new last
    case $((n % 6)) in
        0) options='--array=1-5:2 --gres=gpu:1' ;;
        1) options='--gres=gpu:2' ;;
        2) options='-p extra --gres=gpu:1' ;;
        3) options='' ;;
        *) options='--gres=gpu:1' ;;
    esac
    # shellcheck disable=SC2086
    sbatch -Q -J "job$n" -o /dev/null $options --wrap "sh -c '$script' $((n % 7 + 2))" 2>/dev/null &&
        echo "job$n" >> accepted
done
touch stopped
