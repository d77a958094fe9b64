import { Button, Text, TextInput } from "@mantine/core";
import {
  IconFilterOff,
  IconPlus,
  IconPointer,
  IconRefresh,
  IconStack2,
  IconUpload,
} from "@tabler/icons-react";
import { type InfiniteData, useInfiniteQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { queryClient } from "../api/cache";
import { type Container, refreshCatalog } from "../api/catalog";
import { type Page, queryPage } from "../api/documents";
import type { JsonObject } from "../api/json";
import { useCanWrite } from "../api/session";
import { IconButton, Toolbar } from "../ui/controls";
import { plural } from "../ui/format";
import { List } from "../ui/List";
import { Split } from "../ui/Split";
import { Empty, Failure, Loading } from "../ui/states";
import { openUpload } from "../upload/open";
import classes from "./container.module.css";
import { ItemEditor } from "./ItemEditor";
import { idOf, labelOf, valueAt } from "./item";
import { useItemDraft } from "./useItemDraft";

/** A bare condition needs no WHERE, and a whole query that was pasted in is taken too. */
function queryOf(filter: string): string {
  const clauses = filter.replace(/^\s*(select\s+\*\s+from\s+c\b)?\s*/i, "");
  return `SELECT * FROM c ${/^(where\b|order\s+by\b|$)/i.test(clauses) ? "" : "WHERE "}${clauses}`;
}

function useItemList(container: Container, filter: string) {
  const queryKey = ["items", container.database, container.name, filter];
  const list = useInfiniteQuery({
    queryKey,
    queryFn: async ({ pageParam, signal }) => {
      let page: Page = { rows: [], continuation: pageParam };
      do
        page = await queryPage(container, queryOf(filter), {
          continuation: page.continuation,
          signal,
        });
      while (page.rows.length === 0 && page.continuation);
      return page;
    },
    initialPageParam: null as string | null,
    getNextPageParam: (page) => page.continuation,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });

  /** Shows a write of the user's where they made it, with no new query. */
  function showWrite(before: JsonObject | undefined, after: JsonObject | undefined) {
    const others = (rows: JsonObject[]) =>
      rows.flatMap((row) => (row._rid === before?._rid ? (after ?? []) : row));
    queryClient.setQueryData<InfiniteData<Page>>(
      queryKey,
      (data) =>
        data && {
          ...data,
          pages: data.pages.map((page, index) => ({
            ...page,
            rows: [
              ...(!before && after && index === 0 ? [after] : []),
              ...others(page.rows as JsonObject[]),
            ],
          })),
        },
    );
    refreshCatalog();
  }

  const refresh = () => queryClient.resetQueries({ queryKey });
  const documents = (list.data?.pages.flatMap((page) => page.rows) ?? []) as JsonObject[];
  return { list, documents, showWrite, refresh };
}

function FilterBox({ filter, apply }: { filter: string; apply: (filter: string) => void }) {
  const [text, setText] = useState(filter);
  useEffect(() => setText(filter), [filter]);
  return (
    <form
      style={{ display: "contents" }}
      onSubmit={(event) => {
        event.preventDefault();
        apply(text.trim());
      }}
    >
      <Text ff="monospace" size="sm" c="dimmed" flex="none">
        SELECT * FROM c
      </Text>
      <TextInput
        flex={1}
        aria-label="Filter"
        placeholder="WHERE c.status = 'open' ORDER BY c._ts DESC"
        spellCheck={false}
        classNames={{ input: "code" }}
        value={text}
        onChange={(event) => setText(event.currentTarget.value)}
      />
      <Button type="submit" variant="default" flex="none">
        Apply
      </Button>
    </form>
  );
}

interface ItemsProps {
  container: Container;
  filter: string;
  setFilter: (filter: string) => void;
  setDirty: (isDirty: boolean) => void;
  isActive: boolean;
}

export function Items({ container, filter, setFilter, setDirty, isActive }: ItemsProps) {
  const canEdit = useCanWrite() && container.kind === "container" && !container.link;
  const { list, documents, showWrite, refresh } = useItemList(container, filter);
  const editing = useItemDraft(container, showWrite);
  useEffect(() => setDirty(editing.isDirty), [setDirty, editing.isDirty]);
  const { isCollection } = editing;
  const paths = isCollection ? ["_id"] : [...new Set(["/id", ...container.partitionKey])];

  function listing() {
    if (!list.data && list.error) {
      // The position is in the whole query, which the user did not type.
      const reason = list.error.message.replace(/ \(line \d+, column \d+\)$/, "");
      return (
        <Failure
          title={filter ? "The filter did not run" : undefined}
          error={reason}
          retry={refresh}
        />
      );
    }
    if (!list.data) return <Loading />;
    if (documents.length === 0 && filter) {
      return (
        <Empty icon={IconFilterOff} title="No item matches">
          <Button variant="default" onClick={() => setFilter("")}>
            Clear the filter
          </Button>
        </Empty>
      );
    }
    if (documents.length === 0)
      return (
        <Empty
          icon={IconStack2}
          title="No items yet"
          hint={canEdit && "Write one, or upload a file."}
        />
      );
    return (
      <>
        <List
          label="Items"
          columns={paths.map((title) => ({ title, width: "1fr" }))}
          items={documents}
          cells={(document) =>
            paths.map((path, index) => (
              <span key={path}>
                {index === 0 ? idOf(document, isCollection) : labelOf(valueAt(document, path))}
              </span>
            ))
          }
          selected={documents.findIndex(({ _rid }) => _rid === editing.chosen)}
          select={editing.open}
          onReachEnd={
            list.hasNextPage && !list.isFetching && !list.isError ? list.fetchNextPage : undefined
          }
        />
        <div className={classes.footer}>
          {plural(documents.length, "item")}
          {list.hasNextPage &&
            (list.error ? ` · ${list.error.message}` : " so far · scroll for more")}
        </div>
      </>
    );
  }

  return (
    <>
      <Toolbar>
        <FilterBox
          filter={filter}
          apply={(next) => (next === filter ? refresh() : setFilter(next))}
        />
        <IconButton label="Refresh the items" icon={IconRefresh} onClick={refresh} />
        {canEdit && (
          <>
            <Button
              variant="default"
              flex="none"
              leftSection={<IconUpload size={15} />}
              onClick={() => openUpload(container)}
            >
              Upload
            </Button>
            <Button
              variant="default"
              flex="none"
              leftSection={<IconPlus size={15} />}
              onClick={editing.begin}
            >
              New item
            </Button>
          </>
        )}
      </Toolbar>
      <Split name="items" label="Width of the list" initial={400} least={200}>
        {listing()}
        {editing.draft ? (
          <ItemEditor
            editing={editing}
            draft={editing.draft}
            canEdit={canEdit}
            isActive={isActive}
          />
        ) : (
          documents.length > 0 && (
            <Empty
              icon={IconPointer}
              title="Choose an item"
              hint={canEdit ? "It opens here, ready to edit." : "It opens here."}
            />
          )
        )}
      </Split>
    </>
  );
}
