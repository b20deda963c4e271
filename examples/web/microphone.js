// The microphone's sound, cut at its pauses.
const STEP = 0.02; // seconds; the next four are in steps
const KEPT = 12; // of the quiet before a word
const PAUSE = 18; // ends it
const SHORTEST = 4, LONGEST = 250;
const MEMORY = 100; // steps, of which the quiet ones are the noise
const ABOVE_NOISE = 8, FAINTEST = -65; // dB

const TAP = `registerProcessor("tap", class extends AudioWorkletProcessor {
  process([[samples]]) { if (samples) this.port.postMessage(samples); return true; }
});`;

// Of the differences between samples, so that hum and rumble hardly count.
function decibels(samples, rate) {
  const lag = Math.round(rate / 4000);
  let sum = 1e-12;
  for (let n = lag; n < samples.length; n++) sum += (samples[n] - samples[n - lag]) ** 2;
  return 10 * Math.log10(sum / samples.length);
}

// A function that takes each step of sound, and calls onWord with the samples of each word.
function wordFinder(onWord) {
  let steps = [], levels = [], loud = 0, quiet = 0;
  return (step, level) => {
    levels = [...levels.slice(-MEMORY), level];
    const noise = levels.toSorted((a, b) => a - b)[Math.floor(levels.length / 5)];
    steps.push(step);
    if (level > Math.max(noise + ABOVE_NOISE, FAINTEST)) [loud, quiet] = [loud + 1, 0];
    else quiet++;
    if (loud && quiet < PAUSE && steps.length < LONGEST) return;
    if (loud >= SHORTEST) onWord(Float32Array.from(steps.flat()));
    [steps, loud] = [steps.slice(-KEPT), 0];
  };
}

// Returns a function that stops listening.
export async function listen(onLevel, onWord) {
  // The model learned from sound with none of these.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio });
  const context = new AudioContext(), rate = context.sampleRate;
  await context.audioWorklet.addModule(URL.createObjectURL(new Blob([TAP], { type: "text/javascript" })));
  const tap = new AudioWorkletNode(context, "tap", { channelCount: 1, channelCountMode: "explicit" });
  const next = wordFinder((samples) => onWord(samples, rate)), waiting = [];
  tap.port.onmessage = ({ data }) => {
    if (waiting.push(...data) < STEP * rate) return;
    const step = waiting.splice(0), level = decibels(step, rate);
    onLevel(level);
    next(step, level);
  };
  context.createMediaStreamSource(stream).connect(tap).connect(context.destination);
  return () => {
    stream.getTracks().forEach((track) => track.stop());
    return context.close();
  };
}
