// Every piece of text in the page that overlaps another, is clipped, is squeezed or is too faint to read.
() => {
  const open = document.querySelector(".cases .round:target");
  const walker = document.createTreeWalker(open ?? document.documentElement, NodeFilter.SHOW_TEXT);
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const faults = [];
  const boxes = [];
  const lineOf = (element) => (element ? [element, ...lineOf(element.parentElement)] : []);

  const remembered = (find, key = (given) => given, known = new Map()) => (given) =>
    known.get(key(given)) ?? known.set(key(given), find(given)).get(key(given));
  const edgeOf = remembered((element) => element.getBoundingClientRect());
  const styleOf = remembered((element) => {
    const { display, color, backgroundColor, fontSize, overflowX, overflowY } = getComputedStyle(element);
    return { display, color, backgroundColor, fontSize, overflowX, overflowY };
  });

  const luminance = remembered((colours) => {
    for (const colour of ["white", ...colours]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  }, String);

  for (let node; (node = walker.nextNode()); ) {
    const text = node.data.trim();
    const element = node.parentElement;
    const shown = element.checkVisibility({ visibilityProperty: true, contentVisibilityAuto: true });
    const styles = lineOf(element).map((each) => [each, styleOf(each)]);
    // Chromium takes SVG text in a hidden group to be visible.
    if (!text || !shown || element.closest("select") || styles.some(([, style]) => style.display === "none")) continue;
    const range = new Range();
    range.selectNodeContents(node);
    const lines = [...range.getClientRects()].filter((line) => line.width > 1);
    if (lines.length > 2 && lines.length > text.length / 4 && !text.includes("\n")) faults.push(`squeezed: ${text}`);
    const { color, fontSize } = styles[0][1];
    if (element instanceof HTMLElement) {
      const behind = styles.map(([, style]) => style.backgroundColor).reverse();
      const ratio = luminance([...behind, color]) / luminance(behind);
      if (Math.max(ratio, 1 / ratio) < (parseFloat(fontSize) >= 19 ? 3 : 4.5)) faults.push(`faint: ${text}`);
    }
    // A line's box is taller than its letters.
    each: for (const { left, right, top, bottom, height } of lines) {
      const box = { node, text, left, right, top: top + height / 6, bottom: bottom - height / 6 };
      for (const [outer, style] of styles) {
        const edge = edgeOf(outer);
        const beside = left < edge.left - 1 || right > edge.right + 1;
        const outside = beside || box.top < edge.top - 1 || box.bottom > edge.bottom + 1;
        if (outside && style.overflowY === "auto") continue each;
        const bounds = outer.matches(".card, .cell, .measure") || style.overflowX === "hidden";
        if ((outside && bounds) || (beside && !outer.parentElement)) faults.push(`clipped: ${text}`);
      }
      for (const other of boxes) {
        const across = Math.min(right, other.right) - Math.max(left, other.left);
        const down = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
        if (other.node !== node && across > 1 && down > 1) faults.push(`overlap: ${text} | ${other.text}`);
      }
      boxes.push(box);
    }
  }
  return boxes.length ? [...new Set(faults)] : ["no text"];
}
