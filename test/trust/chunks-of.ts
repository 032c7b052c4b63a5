/** The chunks of a sound file, found without pmukit's code. */
export function chunksOf(file: Buffer) {
  const chunks = [];
  for (let start = 12; start < file.length; ) {
    const end = start + 36 + file.readUInt32LE(start + 8);
    chunks.push({
      start,
      end,
      type: file.toString("latin1", start + 4, start + 5),
      deflated: (file[start + 5]! & 1) !== 0,
      key: (file[start + 5]! & 2) !== 0,
      layoutNumber: file.readUInt16LE(start + 6),
      firstSample: file.readUInt32LE(start + 16),
    });
    start = end;
  }
  return chunks;
}
