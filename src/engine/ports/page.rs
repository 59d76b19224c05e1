//! A list comes a page at a time.

use futures::{Stream, TryStreamExt, stream};

use super::store_error::StoreError;

/// The most items in one page of any list.
pub const PAGE_LIMIT: usize = 1_000;

/// Which page of a list to give.
#[derive(Clone, Debug)]
pub struct PageRequest {
    /// From 1 to [`PAGE_LIMIT`].
    pub size: usize,
    /// From the page before; `None` for the first.
    pub token: Option<String>,
}

impl PageRequest {
    /// The first page.
    pub fn first(size: usize) -> Self {
        Self { size, token: None }
    }
}

/// One page of a list.
#[derive(Clone, Debug)]
pub struct Page<T> {
    /// May be short, or empty, even if more follows.
    pub items: Vec<T>,
    /// URL-safe. `None` on the last page.
    pub next: Option<String>,
}

/// The items of a list, up to `size` at a time. A page is fetched only when it is asked for.
pub fn pages<T, F>(
    size: usize,
    fetch: impl Fn(PageRequest) -> F,
) -> impl Stream<Item = Result<Vec<T>, StoreError>> + Unpin
where
    F: Future<Output = Result<Page<T>, StoreError>>,
{
    Box::pin(stream::try_unfold(Some(PageRequest::first(size)), move |request| {
        let fetched = request.map(&fetch);
        async move {
            let Some(fetched) = fetched else { return Ok(None) };
            let Page { items, next } = fetched.await?;
            Ok(Some((items, next.map(|token| PageRequest { size, token: Some(token) }))))
        }
    }))
}

/// All the items of a list.
pub async fn all_pages<T, F>(fetch: impl Fn(PageRequest) -> F) -> Result<Vec<T>, StoreError>
where
    F: Future<Output = Result<Page<T>, StoreError>>,
{
    pages(PAGE_LIMIT, fetch).try_concat().await
}
