// @engine embedded
// @module node:v8
// The engine is not V8. This has only what packages call while they load.
import { lacking } from './misuse';

const missing = `serialize deserialize Serializer Deserializer DefaultSerializer DefaultDeserializer getHeapStatistics
  getHeapSpaceStatistics getHeapSnapshot writeHeapSnapshot`;

export default {
  ...lacking('node:v8', missing.split(/\s+/)),
  setFlagsFromString(): void {},
  startupSnapshot: { isBuildingSnapshot: (): boolean => false },
};
