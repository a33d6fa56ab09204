import moment from 'moment';

export default () => {
  const day = moment.utc('31/01/2024', 'DD/MM/YYYY').add(1, 'month');
  return [day.format('dddd, MMMM Do YYYY'), day.from(moment.utc('2023-01-01'))];
};
