// A browser shows an SVG title late, and a phone not at all. This shows it at once.
const tip = document.getElementById("tip");
document.addEventListener("pointerover", ({ target }) => {
  tip.hidden = !target.matches(".names circle");
  if (tip.hidden) return;
  tip.textContent = target.dataset.name ??= target.textContent;
  target.replaceChildren();
  const point = target.getBoundingClientRect();
  const maxLeft = document.documentElement.clientWidth - tip.offsetWidth - 4;
  const left = Math.max(4, Math.min(point.left + (point.width - tip.offsetWidth) / 2, maxLeft));
  tip.style.transform = `translate(${left + scrollX}px, ${point.top + scrollY - tip.offsetHeight - 6}px)`;
});
