# The required scenarios, and single checks, that do not apply to toolrack. All others must pass.
#
# The suite also runs these without scoring them, and they fail:
#   server-session-lifecycle: it wants 404 for an ended session. None is stored, so that any replica can answer.
#   json-schema-2020-12: it wants a schema listed as written. What is listed is the form that model providers accept.
server:
  - completion-complete # Completion is for the arguments of prompts and resources, and tools have none.
  - prompts-list # There are no prompts.
  - prompts-get-simple # There are no prompts.
  - prompts-get-with-args # There are no prompts.
  - prompts-get-embedded-resource # There are no prompts.
  - prompts-get-with-image # There are no prompts.
  - resources-read-text # It reads a fixed test:// address. The only resources are results that were cut.
  - resources-read-binary # It reads a fixed test:// address.
  - resources-templates-read # It reads a fixed test:// address.
  - resources-subscribe # A kept result never changes.
  - resources-unsubscribe # A kept result never changes.
  - tools-call-sampling # A tool cannot use the client's model.
  - elicitation-sep1034-defaults # It needs a form with fields. The one question, approval, has none.
  - elicitation-sep1330-enums # It needs a form with fields.
