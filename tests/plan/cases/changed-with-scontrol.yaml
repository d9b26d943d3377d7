observed:
  nodes: {g1: {weight: 9, features: fast}}
  controller: {partition_settings: {main: {MaxTime: 5-00:00:00, AllowAccounts: vision, Default: "YES", Nodes: g1}}}
in_detail: true
plan:
  steps:
    - 'reconfigure | partition main: AllowAccounts vision -> ALL (it was changed with scontrol)'
    - 'reconfigure | partition main: MaxTime 5-00:00:00 -> UNLIMITED (it was changed with scontrol)'
    - 'reconfigure | partition main: DefaultTime NONE -> 01:00:00 (it was changed with scontrol)'
    - 'reconfigure | partition main: TRESBillingWeights unset -> CPU=1,Mem=0.526478G,GRES/gpu:a100=8 (it was changed with scontrol)'
    - 'reconfigure | partition main: DefMemPerCPU unset -> 1945 (it was changed with scontrol)'
    - 'reconfigure | partition main: Nodes g1 -> g[1-2] (it was changed with scontrol)'
    - 'reconfigure | g1: Weight 9 -> 1 (it was changed with scontrol)'
    - 'reconfigure | g1: Features fast -> unset (it was changed with scontrol)'
  actions:
    slurmctld: {reconfigure: head}
  controller: reconfigure
  steps_name:
    - {}
    - {}
    - {}
    - {}
    - {}
    - {}
    - nodes: [g1]
    - nodes: [g1]
