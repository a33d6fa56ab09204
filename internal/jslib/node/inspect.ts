// Node's own way of showing values. It is large, so `util` links it at first use.
export { format, formatWithOptions, inspect, stripVTControlCharacters } from 'node-inspect-extracted';
