// A diagram that is larger than its frame opens on the box in focus, or else on the first.

for (const frame of document.querySelectorAll(".diagram")) {
  const box = (frame.querySelector(".focus") ?? frame.querySelector(".box"))?.getBoundingClientRect();
  if (!box) continue;
  const { left, top, width, height } = frame.getBoundingClientRect();
  frame.scrollBy(box.left - left - (width - box.width) / 2, box.top - top - (height - box.height) / 2);
}
