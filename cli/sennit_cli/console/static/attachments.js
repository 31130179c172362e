// Which files a message can carry, and their form in a request.

import { byId } from "./dom.js";

const MAX_BYTES = 3_600_000; // As base64, this is just under the 5 MB that the API takes.
const MAX_FILES = 99; // The API takes 100 blocks, and the text is one.

/** Why `file` cannot join `others`, if it cannot. */
export function refusal(file, others) {
  if (!byId("files").accept.split(",").includes(file.type)) return `${file.name} is not a PNG, JPEG, GIF, WebP or PDF file.`;
  if (!file.size) return `${file.name} is empty.`;
  if (others.length >= MAX_FILES) return `${file.name} does not fit: a message may have ${MAX_FILES} files.`;
  if (others.reduce((sum, { size }) => sum + size, file.size) > MAX_BYTES) return `${file.name} does not fit: a message's files may have 3.6 MB together.`;
}

export async function asBlock(file) {
  const url = await new Promise((resolve, reject) => {
    const onerror = () => reject(new Error(`${file.name} cannot be read. Attach it again.`));
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result), onerror });
    reader.readAsDataURL(file);
  });
  const [format, source] = [file.type.split("/")[1], { bytes: url.slice(url.indexOf(",") + 1) }];
  const name = [...file.name.replace(/\.pdf$/i, "")].slice(0, 200).join("") || "document";
  return format === "pdf" ? { document: { format, name, source } } : { image: { format, source } };
}
