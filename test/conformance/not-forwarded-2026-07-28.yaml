# The required scenarios, and single checks, that do not pass through toolrack to a mounted server. All others must pass.
server:
  - server-stateless:sep-2575-server-rejects-undeclared-capability # It needs sampling, and a server's refusal becomes a tool_error.
  - server-stateless:sep-2575-missing-capability-http-400 # As above.
  - input-required-result-basic-sampling # A server cannot use the client's model.
  - input-required-result-capability-check # It wants a request for sampling.
  - input-required-result-multiple-input-requests # Its requests include sampling and roots.
  - input-required-result-basic-list-roots # Grants say which folders a server may use, and the client's roots do not.
  # The server adds the same tool at each trigger, and toolrack tells clients only of a list that differs. An earlier check has added it.
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
