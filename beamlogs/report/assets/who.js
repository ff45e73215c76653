// People, bots and places.

function whoSection() {
  const grid = section("who", "Who");
  const note = "Hits of people.";
  listCard(grid, "browser", "Browsers", [named("Browser"), HITS, SHARE], { width: "third", note });
  listCard(grid, "system", "Systems", [named("System"), HITS, SHARE], { width: "third", note });
  listCard(grid, "device", "Devices", [named("Device"), HITS, SHARE], { width: "third", note });
  listCard(grid, "crawler", "Bots and crawlers", [named("Name"), HITS, VIEWS, BYTES], {
    note: "By the name that each gives itself.",
  });
  listCard(grid, "client", "Busiest clients", [named("Client"), HITS, VIEWS, BYTES]);
  if (DATA.lists.country) {
    mapCard(grid);
    listCard(grid, "country", "Countries", [named("Country", (row) => countryName(row.name)), HITS, VIEWS, SHARE]);
    listCard(grid, "city", "Cities", [named("City"), HITS, VIEWS, SHARE]);
  }
  listCard(grid, "network", "Networks", [named("Network"), HITS, VIEWS, SHARE]);
  if (!DATA.lists.country) {
    hint(grid, DATA.located
      ? "--geo_db knows none of these addresses. Behind a proxy, try --trusted_proxies."
      : "--geo_db adds countries on a map, and cities.");
  }
}

function mapCard(grid) {
  const host = card(grid, "map", "Hits by country", "wide map");
  const world = document.getElementById("world").content.querySelector("svg");
  const label = (shape) => shape.appendChild(document.createElementNS(world.namespaceURI, "title"));
  const shapes = [...world.querySelectorAll("g.country")].map((shape) => [shape, label(shape)]);
  world.setAttribute("role", "img");
  world.setAttribute("aria-label", "Map of the hits that the table of countries lists");
  host.body.append(world);
  painters.push(() => {
    const hits = new Map(listOf("country").map((row) => [row.name.toLowerCase(), row.count]));
    const most = Math.max(1, ...hits.values());
    for (const [shape, title] of shapes) {
      const code = shape.classList[0], count = hits.get(code) ?? 0;
      // By the square root, or one large country would leave all the others pale.
      const strength = 15 + 85 * Math.sqrt(count / most);
      shape.style.fill = count ? `color-mix(in srgb, var(--people) ${strength}%, var(--land))` : "";
      title.textContent = `${countryName(code)}: ${plural(count, "hit")}`;
    }
    const unplaced = sum(trafficInView()) - totalOf("country").count;
    host.say(
      `The strongest colour is ${plural(most, "hit")}.`,
      unplaced > 0 && `${plural(unplaced, "hit")} could not be placed.`,
      "Some small countries are in the table only. Map: pygal_maps_world (LGPL).",
    );
  });
}
