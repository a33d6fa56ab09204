import Decimal from 'decimal.js';

export default () => {
  return [new Decimal(0.1).plus(0.2), Decimal.sqrt(2), Decimal.ln(10)];
};
