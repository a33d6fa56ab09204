# The required scenarios, and single checks, that do not apply to a project's own tools. All others must pass.
# Most of them pass with a mounted server: see not-forwarded-2025-11-25.yaml.
#
# The suite also runs these without scoring them, and they fail:
#   server-session-lifecycle: it wants 404 for an ended session. None is stored, so that any replica can answer.
#   json-schema-2020-12: it wants a schema listed as written. What is listed is the form that model providers accept.
server:
  - completion-complete # Completion is for the arguments of prompts and resources, and tools have none.
  - prompts-get-simple # Only a mounted server has prompts.
  - prompts-get-with-args # Only a mounted server has prompts.
  - prompts-get-embedded-resource # Only a mounted server has prompts.
  - prompts-get-with-image # Only a mounted server has prompts.
  - resources-read-text # It reads a fixed test:// address. Only a mounted server has such resources.
  - resources-read-binary # It reads a fixed test:// address.
  - resources-templates-read # It reads a fixed test:// address.
  - resources-subscribe # It names a fixed test:// address.
  - resources-unsubscribe # It names a fixed test:// address.
  - tools-call-sampling # A tool cannot use the client's model.
  - elicitation-sep1034-defaults # It needs a form with fields. The one question, approval, has none.
  - elicitation-sep1330-enums # It needs a form with fields.
