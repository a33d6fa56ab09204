// The description and the input's schema are in TOOL_NAME.json. Every call starts with fresh globals.
function execute({ name }: { name: string }) {
  return `Hello, ${name}!`;
}
