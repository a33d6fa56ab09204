// @engine embedded
// @globals ReadableStream ReadableStreamDefaultReader ReadableStreamDefaultController
// @globals ReadableStreamBYOBReader ReadableStreamBYOBRequest ReadableByteStreamController
// @globals WritableStream WritableStreamDefaultWriter WritableStreamDefaultController
// @globals TransformStream TransformStreamDefaultController ByteLengthQueuingStrategy CountQueuingStrategy
export * from 'web-streams-polyfill';
