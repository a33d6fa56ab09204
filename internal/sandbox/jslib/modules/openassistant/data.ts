// OpenAssistant's functions for GeoJSON and numbers.

type Coordinates = number[] | Coordinates[];
type Geometry = { coordinates?: Coordinates; geometries?: Geometry[] } | null | undefined;
type GeoJSON = { features?: GeoJSON[]; geometry?: Geometry; properties?: Record<string, unknown> | null };

const featuresOf = (geojson?: GeoJSON): GeoJSON[] => (geojson ? (geojson.features ?? [geojson]) : []);

export function getValuesFromGeoJSON(geojson: GeoJSON, property: string): unknown[] {
  return featuresOf(geojson).flatMap(({ properties }) =>
    properties?.[property] === undefined ? [] : [properties[property]],
  );
}

const positionsIn = (list: Coordinates): number[][] =>
  typeof list[0] === 'number' ? [list as number[]] : (list as Coordinates[]).flatMap(positionsIn);

const positionsOf = (geometry: Geometry): number[][] =>
  geometry?.geometries?.flatMap(positionsOf) ?? positionsIn(geometry?.coordinates ?? []);

/** Returns the south-west and north-east corners, latitude first, and a map's zoom from 1 to 18. */
export function getBoundsFromGeoJSON(geojson: GeoJSON): { bounds: number[][]; zoom: number } {
  const positions = featuresOf(geojson).flatMap(({ geometry }) => positionsOf(geometry));
  const corner = (pick: typeof Math.min): number[] =>
    [1, 0].map((axis) => positions.reduce((best, position) => pick(best, position[axis]), pick()));
  const [low, high] = [corner(Math.min), corner(Math.max)];
  const extent = Math.max(high[0] - low[0], high[1] - low[1]);
  return { bounds: [low, high], zoom: Math.min(Math.max(12 - Math.ceil(Math.log2(extent)), 1), 18) };
}

export function formatNumberOrString(
  value: unknown,
  locale: string,
  options: Intl.NumberFormatOptions = { maximumFractionDigits: 4 },
): unknown {
  return typeof value === 'number' ? value.toLocaleString(locale, options) : value;
}

export const numericFormatter = (value: number): string =>
  new Intl.NumberFormat('en-US', { notation: 'compact', maximumFractionDigits: 1 }).format(value);
