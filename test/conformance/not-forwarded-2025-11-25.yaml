# The required scenarios, and single checks, that do not pass through toolrack to a mounted server. All others must pass.
server:
  - tools-call-sampling # A server cannot use the client's model.
