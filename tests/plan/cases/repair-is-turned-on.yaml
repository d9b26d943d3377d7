# It touches no node, so a repair that an admin has asked for does not stand in its way.
after: {repair: true}
observed: {reasons: {g2: "clustergen repair: reset 17: as an admin asked; an admin asked for it"}}
plan:
  steps: ['write | head: update the timer of the history and the repairs']
  actions:
    node_repair: {write: head}
  preflight: head
