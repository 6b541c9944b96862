"""Beliefs that follow from the stored episodes alone, so that every process arrives at the same ones."""

from setle import EpisodeSummary, InvalidInput, Memory, SchemaMismatch
from setle_agents.environments.world import World
from setle_agents.structure.inference.model import Model
from setle_agents.structure.learner import StructureLearner
from setle_agents.structure.memory.world import PERCEIVER, Event, senses_of
from setle_agents.structure.rules import EXACT


class StoredBeliefs:
    """`learner` also follows the episode in progress, but keeps it only once the memory holds it."""

    def __init__(
        self, world: World, memory: Memory, agent: str | Model = "hierarchical", rule: str = EXACT
    ) -> None:
        senses = senses_of(world)
        self._prefix = f"{world.task}/"
        self._memory = memory
        self.learner = StructureLearner(senses.domain, agent, rule)
        self.tasks = senses.tasks
        self.episodes: dict[str, EpisodeSummary] = {}
        self._blank = self._saved = self.learner.snapshot()
        self._cursor: int | None = None

    def catch_up(self) -> None:
        """Replays the episodes that have been stored since, by anyone. After a delete, it replays them all."""
        unread, cursor = self._unread()
        stored = sum(info.episodes for info in self._memory.tasks.list() if info.task in self.tasks)
        if stored < len(self.episodes) + len(unread):
            self.episodes, self._saved, self._cursor = {}, self._blank, None
            unread, cursor = self._unread()
        self.learner.restore(self._saved)
        for summary in unread:
            self._replay(summary)
        if unread:
            self._saved = self.learner.snapshot()
        self.episodes |= {summary.id: summary for summary in unread}
        self._cursor = cursor

    def begin(self, context: int) -> None:
        self.catch_up()
        self._enter(context)

    def follow(self, event: Event) -> None:
        self.learner.observe(*event)
        if event.reward and self._stage + 1 < len(self.learner.domain.stages):
            self._stage += 1
            self.learner.enter(self._context, self._stage)

    def annotate(self) -> None:
        """Stores the best hypothesis with the tasks. A cluster is named after its first member."""
        found: dict[str, dict[str, str]] = {}
        for part, founder in self.learner.clusters().items():
            name = self.tasks[founder.context] + (f"/{founder.chain}" if founder.chain != part.chain else "")
            found.setdefault(self.tasks[part.context], {})[part.chain] = name
        for info in self._memory.tasks.list():
            others = {
                kind: name for kind, name in info.clusters.items() if not str(name).startswith(self._prefix)
            }
            if info.task in found and (clusters := others | found[info.task]) != info.clusters:
                self._memory.tasks.annotate(info.task, clusters)

    def _unread(self) -> tuple[list[EpisodeSummary], int | None]:
        """Also gives the last page's cursor. Nothing marks the end of that page, so the next call reads it again."""
        unread, cursor = [], self._cursor
        while True:
            page = self._memory.episodes(cursor=cursor)
            unread += [
                item for item in page.episodes if item.task in self.tasks and item.id not in self.episodes
            ]
            if page.next is None:
                return unread, cursor
            cursor = page.next

    def _replay(self, summary: EpisodeSummary) -> None:
        episode = self._memory.get(summary.id)
        if episode.perceiver != PERCEIVER:
            raise SchemaMismatch(
                f"Episode {episode.id} of {episode.task} was not perceived by {PERCEIVER.id}"
            )
        self._enter(self.tasks.index(episode.task))
        try:
            for step in episode.steps:
                self.follow(Event.of(step))
        except InvalidInput as error:
            raise InvalidInput(
                f"Episode {episode.id} cannot have happened in {episode.task}: {error}"
            ) from None

    def _enter(self, context: int) -> None:
        self._context, self._stage = context, 0
        self.learner.enter(context)
