// Gives what `require` would give of a module outside the bundle. The bundler puts that module's name in this import.
import * as imported from 'node:module';

const whole: unknown = Reflect.get(imported, 'default');
const isOfWhole = (key: string): boolean => key === 'default' || key === 'module.exports' || key in Object(whole);

module.exports = whole !== undefined && Object.keys(imported).every(isOfWhole) ? whole : imported;
