// A file from `smallvox export`, on onnxruntime-web.
import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";

// The fields of a protobuf message that hold bytes, as [number, bytes].
function* fields(bytes) {
  let at = 0;
  const varint = () => {
    let value = 0, scale = 1;
    for (; bytes[at] > 127; scale *= 128) value += (bytes[at++] & 127) * scale;
    return value + bytes[at++] * scale;
  };
  while (at < bytes.length) {
    const tag = varint(), size = varint();
    if (tag % 8 === 2) yield [tag >> 3, bytes.subarray(at, (at += size))];
  }
}

// onnxruntime-web doesn't give a model's metadata, which is field 14: pairs of key and value.
function metadata(bytes) {
  const text = ([, part]) => new TextDecoder().decode(part);
  const pairs = [...fields(bytes)].filter(([number]) => number === 14);
  return Object.fromEntries(pairs.map(([, pair]) => [...fields(pair)].map(text)));
}

async function resampled(samples, from, to) {
  const header = new DataView(new ArrayBuffer(44)); // decoding a WAV file resamples it well
  const words = [0x46464952, 36 + samples.byteLength, 0x45564157, 0x20746d66, 16, 0x10003, from,
    4 * from, 0x200004, 0x61746164, samples.byteLength];
  words.forEach((word, index) => header.setUint32(4 * index, word, true));
  const file = await new Blob([header, samples]).arrayBuffer();
  return (await new OfflineAudioContext(1, 1, to).decodeAudioData(file)).getChannelData(0);
}

export async function loadModel(bytes) {
  const session = await ort.InferenceSession.create(bytes);
  const found = metadata(bytes);
  const [labels, rate, minScores, inverseTemperature] =
    ["labels", "sample_rate", "min_scores", "inverse_temperature"].map((key) => JSON.parse(found[key]));

  // The label is null for a sound that is none of them.
  async function recognize(heard, heardRate) {
    const samples = await resampled(heard, heardRate, rate);
    const outputs = await session.run({ samples: new ort.Tensor("float32", samples, [1, samples.length]) });
    const scores = [...outputs.scores.data], top = Math.max(...scores), best = scores.indexOf(top);
    const total = scores.reduce((sum, score) => sum + Math.exp(inverseTemperature * (score - top)), 0);
    return { label: top < minScores[best] ? null : labels[best], confidence: 1 / total };
  }
  return { labels, recognize };
}
