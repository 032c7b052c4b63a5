// Floating-point operations a second of one function, as the processor counts them.
//
//   node examples/flops.mjs
//   PMUKIT_SIMULATE=demo node examples/flops.mjs
import { measure, PmuError } from "pmukit";

const size = 300;

/** A product of square matrices takes 2 n^3 operations. */
function multiply(a, b) {
  const product = new Float64Array(size * size);
  for (let i = 0; i < size; i++) {
    for (let k = 0; k < size; k++) {
      for (let j = 0; j < size; j++) product[i * size + j] += a[i * size + k] * b[k * size + j];
    }
  }
  return product;
}

async function main() {
  const [a, b] = [0, 1].map(() => Float64Array.from({ length: size * size }, Math.random));
  // The first call would measure the interpreter and the compiler.
  multiply(a, b);
  const { counts } = await measure(() => multiply(a, b), { metrics: ["flops-dp"], strict: true });

  if (counts.simulated) console.log("SIMULATED: the count is a model's, not this function's.");
  const { value, unit, status } = counts.get("flops-dp");
  const expected = (2 * size ** 3) / counts.seconds / 1e9;
  console.log(`counted     ${value.toFixed(3)} ${unit} (${status})`);
  console.log(`by formula  ${expected.toFixed(3)} ${unit}`);
}

try {
  await main();
} catch (error) {
  if (!(error instanceof PmuError)) throw error;
  console.error(`${error.message}\n${error.remedy}`);
  console.error("To try this program on a simulated machine, set PMUKIT_SIMULATE=demo.");
  process.exitCode = 1;
}
