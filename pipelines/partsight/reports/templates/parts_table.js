// Filters, sorts and pages the table of all parts. `parts_table.py` describes its data.
// Cells are set through `textContent` only, so a path or a label is never parsed as markup.
"use strict";

const PAGE_SIZE = 20;

const { columns, rows, filters } = JSON.parse(document.getElementById("parts-data").textContent);
const table = document.getElementById("parts-table");
const searchInput = document.getElementById("parts-search");
const filterSelect = document.getElementById("parts-filter");
const statusLabel = document.getElementById("parts-status");
const previousButton = document.getElementById("parts-previous");
const nextButton = document.getElementById("parts-next");

const collator = new Intl.Collator(undefined, { numeric: true }); // "M8" before "M10"
const searchTexts = rows.map((cells) => normalizeText(cells.join("\n")));

let sortedIndices = [...rows.keys()];
let matchingIndices = sortedIndices;
let pageIndex = 0;

// Ignores case, and whether an accent is a separate code point, as in macOS file names.
function normalizeText(text) {
  return text.normalize("NFKC").toLowerCase();
}

function compareNumbers(first, second) {
  return Number.parseFloat(first) - Number.parseFloat(second);
}

// Sorts by a column, or reverses its order. Empty cells come last in both directions.
function sortRows(columnIndex) {
  const headers = table.tHead.rows[0].cells;
  const isDescending = headers[columnIndex].ariaSort === "ascending";
  for (const header of headers) header.ariaSort = null;
  headers[columnIndex].ariaSort = isDescending ? "descending" : "ascending";

  const compareCells = columns[columnIndex].isNumeric ? compareNumbers : collator.compare;
  const cells = rows.map((row) => row[columnIndex]);
  sortedIndices = [...rows.keys()].sort((first, second) => {
    if (!cells[first] || !cells[second]) return !cells[first] - !cells[second];
    return compareCells(cells[first], cells[second]) * (isDescending ? -1 : 1);
  });
  filterRows();
}

// Keeps the rows of the selected filter that contain every word of the query.
function filterRows() {
  const words = normalizeText(searchInput.value).split(/\s+/);
  const filter = filters.find(({ name }) => name === filterSelect.value);
  const allowedIndices = new Set(filter?.rowIndices ?? rows.keys());
  matchingIndices = sortedIndices.filter(
    (index) => allowedIndices.has(index) && words.every((word) => searchTexts[index].includes(word)),
  );
  showPage(0);
}

function showPage(index) {
  pageIndex = index;
  const rowCount = matchingIndices.length;
  const start = pageIndex * PAGE_SIZE;
  const end = Math.min(start + PAGE_SIZE, rowCount);
  table.tBodies[0].replaceChildren(...matchingIndices.slice(start, end).map(createRow));
  const [first, last, total] = [start + 1, end, rowCount].map((count) => count.toLocaleString("en"));
  statusLabel.textContent = rowCount ? `${first} to ${last} of ${total}` : "No part matches";
  previousButton.disabled = start === 0;
  nextButton.disabled = end === rowCount;
}

function createRow(rowIndex) {
  const row = document.createElement("tr");
  for (const [columnIndex, text] of rows[rowIndex].entries()) {
    const cell = row.insertCell();
    cell.classList.toggle("number", columns[columnIndex].isNumeric);
    cell.title = text; // the style sheet clips a long text
    cell.appendChild(document.createElement("bdi")).textContent = text;
  }
  return row;
}

function createHeader({ title, isNumeric }, columnIndex) {
  const header = document.createElement("th");
  header.classList.toggle("number", isNumeric);
  const button = header.appendChild(document.createElement("button"));
  button.textContent = title;
  button.addEventListener("click", () => sortRows(columnIndex));
  return header;
}

table.tHead.insertRow().append(...columns.map(createHeader));
for (const { name, title, rowIndices } of filters) {
  filterSelect.add(new Option(`${title} (${rowIndices.length.toLocaleString("en")})`, name));
}
searchInput.addEventListener("input", filterRows);
filterSelect.addEventListener("change", filterRows);
previousButton.addEventListener("click", () => showPage(pageIndex - 1));
nextButton.addEventListener("click", () => showPage(pageIndex + 1));
for (const link of document.querySelectorAll("a[data-filter]")) {
  link.addEventListener("click", () => {
    searchInput.value = "";
    filterSelect.value = link.dataset.filter;
    filterRows();
  });
}
filterRows();
