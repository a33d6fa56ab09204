const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function fireInOrderOfTime() {
  const fired = [];
  const timers = [90, 30, 60, 30, 1, 120].map((ms, i) => setTimeout(() => fired.push(i), ms));
  clearTimeout(timers[2]);
  clearTimeout(Number(timers[5]));
  await sleep(200);
  return fired;
}

export async function intervalEndsWhenCleared() {
  let runs = 0;
  await new Promise((resolve) => {
    const timer = setInterval(() => {
      if (++runs < 3) return;
      clearInterval(timer);
      resolve();
    }, 1);
  });
  await sleep(20);
  return runs;
}

export function ticksComeBeforeMicrotasks() {
  const order = [];
  return new Promise((resolve) => {
    setImmediate(() => {
      setImmediate(() => resolve(order));
      queueMicrotask(() => {
        process.nextTick(() => order.push('tick of a microtask'));
        queueMicrotask(() => order.push('second microtask'));
        order.push('microtask');
      });
      process.nextTick(() => order.push('tick'));
    });
  });
}

export async function awaitsInterleaveAsNative() {
  const order = [];
  const task = async (name, value) => {
    order.push(`${name} 1`);
    await value;
    order.push(`${name} 2`);
    await null;
    order.push(`${name} 3`);
  };
  await Promise.all([task('plain', 1), task('promise', Promise.resolve()), task('nested', task('inner'))]);
  return order;
}

export function callbackMustBeAFunction() {
  try {
    setTimeout('code', 1);
  } catch (error) {
    return [error.name, error.code];
  }
}
