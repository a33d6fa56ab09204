// The library behind vi.useFakeTimers, apart so that only the tests that use it load it.
export { install, timers } from '@sinonjs/fake-timers';
