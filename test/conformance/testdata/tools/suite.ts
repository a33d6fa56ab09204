// The tools that the suite's scenarios call, under the names that they expect.
import { defineTool, file, image, type ToolContext } from 'toolrack';

const pixel = () =>
  image('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==');

const simple = (run: (ctx: ToolContext) => unknown, needsApproval = false) =>
  defineTool({ description: 'For a scenario.', needsApproval, execute: (_, ctx) => run(ctx) });

function logs(): string {
  for (const step of ['started', 'working', 'completed']) console.info(step);
  return 'logged';
}

export const tools = {
  test_simple_text: simple(() => 'Some text.'),
  test_image_content: simple(pixel),
  test_audio_content: simple(() => file('RIFF\0\0\0\0WAVE', 'silence.wav', 'audio/wav')),
  test_embedded_resource: simple(() => file('A note.', 'note.txt', 'text/plain')),
  test_multiple_content_types: simple(() => [pixel(), file('{}', 'empty.json', 'application/json')]),
  test_error_handling: simple(() => Promise.reject(new Error('This always fails.'))),
  test_tool_with_progress: simple((ctx) => {
    for (const done of [0, 50, 100]) ctx.progress(done, 100);
    return 'finished';
  }),
  test_tool_with_logging: simple(logs),
  test_logging_tool: simple(logs),
  test_elicitation: simple(() => 'approved', true),
  test_streaming_elicitation: simple(() => 'approved', true),
  test_input_required_result_elicitation: simple(() => 'approved', true),
  test_input_required_result_request_state: simple(() => 'state-ok', true),
  test_input_required_result_tampered_state: simple(() => 'approved', true),
};
