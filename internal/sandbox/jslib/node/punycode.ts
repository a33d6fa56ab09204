// @engine embedded
// @module node:punycode
import punycode from 'punycode/punycode.js';

export default punycode;
