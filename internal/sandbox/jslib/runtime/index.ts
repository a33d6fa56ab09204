// The unit that every worker starts with. Other units import from here, and from no other file of this folder.
export { Call, CallError, currentCall, describeFailure, inFlight } from './call';
export { Clock, clockReads, type Fixed, randomKey, timeOrigin, uptime } from './clock';
export { formatLog, inspectLog } from './console';
export { contentsOf } from './content';
export { type Body, native, promiseReader, v8 } from './engine';
export { bind, currentFrame, enter, type Frame, noFrame, runIn } from './frame';
export { argumentsToJSON, attach, toJSON, whileWriting } from './json';
export { builtinNames, lazy, link, require } from './link';
export { checkCallback, log, nextTick, reportError, runTask, succeedUnlessRejected, uncaught } from './loop';
export { type HostError, notify, type Reply, request, requestSync } from './requests';
export { settings } from './settings';
export { retire } from './stalled';
export { Timeout, timers } from './timers';
export { exportsOf, importFile, toolByKey } from './toolset';
export { exit, failIfStalled, worker } from './worker';
