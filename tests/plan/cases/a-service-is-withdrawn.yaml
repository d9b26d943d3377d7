# The sampler goes, and jobs run on.
before: {monitoring: {sampler: true}}
after: {monitoring: DROP}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
plan:
  steps:
    - 'write | g[1-2]: stop managing the GPU sampler'
  actions:
    gpu_sampler: {withdraw: 'g[1-2]'}
  preflight: g[1-2]
