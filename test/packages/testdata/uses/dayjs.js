import dayjs from 'dayjs';
import timezone from 'dayjs/plugin/timezone.js';
import utc from 'dayjs/plugin/utc.js';

export default () => {
  dayjs.extend(utc);
  dayjs.extend(timezone);
  return dayjs.utc('2024-03-10T06:30:00Z').add(1, 'hour').tz('America/New_York').format();
};
