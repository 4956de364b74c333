// Keeps the sections and layers that match the search.

onSearch((query) => {
  const rows = all(".wide tr:has(td)");
  mark("filtered", rows.filter((row) => !row.textContent.toLowerCase().includes(query)));
  return query ? rows.filter((row) => !row.matches(".filtered")) : [];
}, (row) => row.scrollIntoView({ block: "nearest" }));
