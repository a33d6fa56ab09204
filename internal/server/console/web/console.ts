// The server renders all HTML. These modules send forms, and put what comes back in its place.

import './frame.ts';
import './forms.ts';
import './signin.ts';
import './chat.ts';
import './try.ts';
import './approvals.ts';
import './review.ts';
import './calls.ts';
import './settings.ts';
