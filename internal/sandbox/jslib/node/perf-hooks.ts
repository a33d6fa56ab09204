// @module node:perf_hooks
import * as timeline from '../web/performance';
import { lacking } from './misuse';

export default { ...timeline, constants: {}, ...lacking('perf_hooks', ['createHistogram', 'monitorEventLoopDelay']) };
