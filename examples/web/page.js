import { listen } from "./microphone.js";
import { loadModel } from "./model.js";

const [file, status, button, level, words] =
  ["file", "status", "listen", "level", "words"].map((id) => document.getElementById(id));
const SHOWN = 20;
let model, stop;

async function open(source) {
  try {
    model = await loadModel(new Uint8Array(await source.arrayBuffer()));
    status.textContent = `It knows: ${model.labels.join(", ")}`;
    button.disabled = false;
  } catch (error) {
    status.textContent = `That is no model from smallvox export (${error.message}).`;
  }
}

function show({ label, confidence }) {
  const [line, word, note] = ["li", "bdi", "small"].map((tag) => document.createElement(tag));
  word.textContent = label ?? "<unk>";
  word.className = label === null ? "unknown" : "";
  note.textContent = label === null ? "none of its words" : `${Math.round(100 * confidence)}% sure`;
  line.append(word, note);
  words.prepend(line);
  words.children[SHOWN]?.remove();
}

file.onchange = () => file.files[0] && open(file.files[0]);
button.onclick = async () => {
  button.disabled = true;
  try {
    if (stop) stop = void (await stop());
    else stop = await listen((now) => (level.value = now), (...sound) => model.recognize(...sound).then(show));
  } catch (error) {
    status.textContent = `No microphone (${error.message}). Allow it, on localhost or over https.`;
  }
  button.textContent = stop ? "Stop" : "Listen";
  button.disabled = false;
};

status.textContent = "Choose a model.";
const beside = await fetch("model.onnx");
if (beside.ok) await open(beside);
