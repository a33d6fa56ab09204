import { DateTime } from 'luxon';

export default () => {
  const time = DateTime.fromISO('2024-03-30T12:00', { zone: 'Europe/Berlin' }).plus({ days: 1 });
  return [time.toISO(), time.setLocale('de').toFormat('cccc, d. LLLL')];
};
