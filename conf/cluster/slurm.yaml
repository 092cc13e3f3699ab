# A job array with a task for each repeat.
name: slurm
partition: null
account: null
gpus: null # for each task; null for one if device=cuda, else none
memory_gb: 4 # null leaves it to the cluster, or to sbatch.mem_per_cpu
minutes: 60 # a task that runs out of time is requeued, and goes on where it was
max_requeues: 10
max_parallel: 256
max_tasks: 1000 # the repeats are shared among them; lower it to fit MaxSubmitJobs
wait: true # false returns once the jobs are submitted
sbatch: {} # further options, such as {constraint: a100, exclusive: true}
