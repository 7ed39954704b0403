import assert from "node:assert/strict";
import { test } from "node:test";
import { crc32, deflateSync } from "node:zlib";
import { zipSync } from "fflate";
import { World } from "./support/world.mjs";

function png(width, height) {
  const number = (value) => Buffer.from(Uint32Array.of(value).buffer).reverse();
  const chunk = (type, data) => [number(data.length), Buffer.from(type), data, number(crc32(data, crc32(type)))];
  const header = Buffer.concat([number(width), number(height), Buffer.of(8, 0, 0, 0, 0)]);
  const pixels = deflateSync(Buffer.alloc((width + 1) * height));
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    ...chunk("IHDR", header),
    ...chunk("IDAT", pixels),
    ...chunk("IEND", Buffer.of()),
  ]);
}

function pdf(words, note = "<<>>") {
  const content = `BT /F 12 Tf 50 700 Td (${words}) Tj ET`;
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    "<</Type/Pages/Kids[3 0 R]/Count 1>>",
    "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Annots[6 0 R]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
    `<</Length ${content.length}>>\nstream\n${content}\nendstream`,
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    note,
  ];
  let [text, table] = ["%PDF-1.4\n", "xref\n0 7\n0000000000 65535 f \n"];
  for (const [index, object] of objects.entries()) {
    table += `${String(text.length).padStart(10, "0")} 00000 n \n`;
    text += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  return `${text}${table}trailer\n<</Size 7/Root 1 0 R>>\nstartxref\n${text.length}\n%%EOF\n`;
}

const zip = (parts) =>
  zipSync(Object.fromEntries(Object.entries(parts).map(([name, xml]) => [name, Buffer.from(xml)])));
const relation = (type, target) =>
  `<Relationships><Relationship Id="r1" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/${type}" Target="${target}"/></Relationships>`;

test("pictures come as images, at a sensible size", async (t) => {
  const world = await World.create(t, {
    files: { "small.png": png(20, 10), "tall.png": png(1000, 8000), "cut.png": png(20, 10).subarray(0, 40) },
  });
  const { content } = await (await world.stdio()).callTool({
    name: "file_read",
    arguments: { paths: ["tall.png", "small.png", "cut.png"] },
  });
  assert.match(
    content[0].text,
    /1000x8000 pixels.*shown at 196x1568.*20x10.*cut.png is a binary file of 40 B \(image\/png\)/s,
  );
  const heights = content.slice(1).map(({ data }) => Buffer.from(data, "base64").readUInt32BE(20));
  assert.deepEqual([content[1].mimeType, heights], ["image/png", [1568, 10]]);
});

test("PDF and Office files come as text, and a damaged one is an error", async (t) => {
  const cell = (words) => `<w:tc><w:p><w:r><w:t>${words}</w:t></w:r></w:p></w:tc>`;
  const files = {
    "a.pdf": pdf("Invoice total"),
    "scan.pdf": pdf(""),
    "form.pdf": pdf("Name", "<</T(name)/V(Alice)>>"),
    "pin.pdf": pdf("Pin", "<</T(pin)/V(1234)/Ff 8192>>"),
    "font.pdf": pdf("Lost").replace("/Subtype/Type1", "/Subtype/Type0"),
    "a.docx": zip({
      "word/header1.xml": "<w:p><w:t>Draft</w:t></w:p>",
      "word/document.xml": `<w:document><w:p><w:r><w:t>Café &amp; </w:t></w:r><w:r><w:t>tea</w:t></w:r></w:p><w:tr>${cell("x")}${cell("y")}</w:tr></w:document>`,
    }),
    "a.pptx": zip({
      "ppt/presentation.xml": '<p:sldIdLst><p:sldId id="1" r:id="r2"/><p:sldId id="2" r:id="r1"/></p:sldIdLst>',
      "ppt/_rels/presentation.xml.rels":
        relation("slide", "slides/slide2.xml") + relation("slide", "slides/slide10.xml").replace("r1", "r2"),
      "ppt/slides/_rels/slide10.xml.rels": relation("notesSlide", "../notesSlides/notesSlide1.xml"),
      "ppt/notesSlides/notesSlide1.xml": "<a:p><a:t>Smile</a:t></a:p>",
      "ppt/slides/slide10.xml": "<a:p><a:t>Ten</a:t></a:p>",
      "ppt/slides/slide2.xml": "<a:p><a:t>Two</a:t></a:p>",
    }),
    "a.xlsx": zip({
      "_rels/.rels": relation("officeDocument", "xl/workbook.xml"),
      "xl/workbook.xml":
        '<workbook xmlns:r="r"><sheets><sheet name="Costs" sheetId="1" r:id="r1"/></sheets></workbook>',
      "xl/_rels/workbook.xml.rels": relation("worksheet", "worksheets/sheet1.xml"),
      "xl/styles.xml":
        '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="20"/><xf numFmtId="46"/></cellXfs></styleSheet>',
      "xl/worksheets/sheet1.xml":
        '<worksheet><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>Rent</t></is></c><c r="B1"><v>12.5</v></c><c r="D1"><f>B1*2</f></c></row><row r="3"><c r="B3" s="1"><v>0.375</v></c><c r="C3" s="2"><v>1.5625</v></c></row></sheetData></worksheet>',
    }),
    "bad.pdf": "%PDF-1.4\nnonsense",
  };
  const client = await (await World.create(t, { files })).stdio();
  const read = (path) => client.call("file_read", { path });
  assert.match(await read("bad.pdf"), /^encoding.*damaged/);
  assert.match(await read("a.pdf"), /1\t\[page 1\]\n2\tInvoice total$/);
  assert.match(await read("a.docx"), /1\tCafé & tea\n2\tx \ty \t\n3\t\[header\]\n4\tDraft$/);
  assert.match(await read("scan.pdf"), /page 1, which has no text/);
  assert.match(await read("form.pdf"), /Name\n3\t\[field name: Alice\]$/);
  assert.match(await read("pin.pdf"), /\tPin$/);
  assert.match(await read("font.pdf"), /1\t\[page 1, not all of which can be read\]/);
  assert.match(await read("a.pptx"), /\[slide 1\]\n2\tTen\n3\t\[notes\]\n4\tSmile\n5\t\[slide 2\]\n6\tTwo$/);
  assert.match(await read("a.xlsx"), /\[sheet Costs.*\n2\tRent\t12.5\t\t=B1\*2\n3\t\n4\t\t09:00:00\t37:30:00$/);
});

test("a file is handed over as a resource, under the rules of a read", async (t) => {
  const world = await World.create(t, { files: { "out/a b+c&é.png": png(2, 2), notes: "text", ".env": "KEY=1" } });
  await world.cli("settings", "set", "approval_seconds", "1");
  const client = await world.stdio();
  const { content } = await client.callTool({
    name: "file_read",
    arguments: { paths: ["out/a b+c&é.png", "notes"], as_link: true },
  });
  const fetched = async (uri) => (await client.readResource({ uri })).contents[0];
  assert.deepEqual(Buffer.from((await fetched(content[1].uri)).blob, "base64"), png(2, 2));
  assert.equal((await fetched(content[2].uri)).text, "text");
  await assert.rejects(fetched(content[2].uri.replace("notes", ".env")), /expired/);
  await assert.rejects(fetched(content[2].uri.replace("notes", "..%2Fhome")), /outside_project/);
  await world.cli("client", "set", "local", "--projects");
  await assert.rejects(fetched(content[2].uri), /not_found/);
});
