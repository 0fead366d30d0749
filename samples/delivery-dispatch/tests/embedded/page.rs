//! What opening the page changes on the server. `typescript/test` drives the page itself.

use callboard::gateway::{Connector, ErrorCode};

use crate::world::{World, refusal};

#[tokio::test]
async fn the_streams_let_in_the_open_page_and_no_other_origin() {
    let world = World::start().await;
    let urls = world.server.urls();
    let connect =
        async |url, origin: &str| Connector::dial(url).header("origin", origin).connect().await;
    assert_eq!(refusal(connect(&urls.courier, &urls.http).await), ErrorCode::Forbidden);

    let own = world.server.open_page().unwrap();
    assert_eq!(own, urls.http);
    let others = [&format!("{own}0"), &own.replace("http", "https"), "http://127.0.0.1", "null"];
    for stream in [&urls.courier, &urls.customer] {
        connect(stream, own).await.unwrap();
        for other in others {
            assert_eq!(refusal(connect(stream, other).await), ErrorCode::Forbidden, "{other}");
        }
    }
}

#[tokio::test]
async fn only_the_pages_own_files_are_served_and_only_to_a_get() {
    let world = World::start().await;
    let page = world.server.open_page().unwrap();
    let index = world.http.get(page).send().await.unwrap();
    let policy = index.headers()["content-security-policy"].to_str().unwrap();
    assert!(index.status() == 200 && policy.starts_with("default-src 'self';"), "{index:?}");
    for request in [world.http.post(page), world.http.get(format!("{page}/Cargo.toml"))] {
        assert_eq!(request.send().await.unwrap().status(), 404);
    }
}
