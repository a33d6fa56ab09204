# There is no uplink, so nothing is fetched from or published to any other registry.
storage: ./storage
uplinks: {}
web: { enable: false }
packages:
  '**': { access: $all, publish: $all }
log: { type: stdout, level: error }
