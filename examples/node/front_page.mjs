// Usage: node front_page.mjs [--db STORE] [--model MODEL]
import { Recommender } from "./client.mjs";

await using recommender = new Recommender(process.argv.slice(2));
await recommender.call("add_articles", {
  articles: [
    { id: "a1", title: "Late goal wins the cup final", published: new Date() },
    { id: "a2", title: "How to bake sourdough at home", published: new Date() },
    { id: "a3", title: "Striker signs for the league champions", published: new Date() },
  ],
});
await recommender.call("record", { user_id: "me", article_id: "a1" });
for (const { title } of await recommender.call("top_k", { user_id: "me", n: 10 })) {
  console.log(title);
}
// Parameters can also be positional. This article is unknown, so the call is rejected.
await recommender.call("record", ["me", "a4"]).catch((error) => console.log(error.data.type));
