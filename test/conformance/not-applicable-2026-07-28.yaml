# The required scenarios, and single checks, that do not apply to a project's own tools. All others must pass.
# Most of them pass with a mounted server: see not-forwarded-2026-07-28.yaml.
#
# The suite also runs these without scoring them, and they fail:
#   tasks-*: tasks are an extension, which the server does not declare.
#   json-schema-2020-12: it wants a schema listed as written. What is listed is the form that model providers accept.
#   http-custom-header-server-validation: arguments are read from the body alone, and never from Mcp-Param headers.
server:
  - completion-complete # Completion is for the arguments of prompts and resources, and tools have none.
  - prompts-get-simple # Only a mounted server has prompts.
  - prompts-get-with-args # Only a mounted server has prompts.
  - prompts-get-embedded-resource # Only a mounted server has prompts.
  - prompts-get-with-image # Only a mounted server has prompts.
  - resources-read-text # It reads a fixed test:// address. Only a mounted server has such resources.
  - resources-read-binary # It reads a fixed test:// address.
  - resources-templates-read # It reads a fixed test:// address.
  - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription # Only a mounted server has prompts.
  - server-stateless:sep-2575-server-rejects-undeclared-capability # No call needs one: a client that cannot ask gets approval_required.
  - server-stateless:sep-2575-missing-capability-http-400 # No call needs a capability.
  - input-required-result-basic-elicitation # It wants a question named user_name. The one question is approval.
  - input-required-result-ignore-extra-params # It answers user_name with no state, which must not count as approval.
  - input-required-result-multiple-input-requests # A call asks one question.
  - input-required-result-multi-round # A call asks once.
  - input-required-result-basic-sampling # A tool cannot use the client's model.
  - input-required-result-capability-check # It wants a request for sampling.
  - input-required-result-basic-list-roots # Grants say which folders a tool may use, and the client's roots do not.
  - input-required-result-non-tool-request # It uses a prompt.
