export const base = 'EUR';
export const rate = async (currency: string): Promise<number> =>
  (await fetch(`http://rates.invalid/${currency}`)).json();
export default (): string => 'real';
